interface Node<Result> {
  result?: Result;
  byObject: WeakMap<object, Node<Result>>;
  byValue: Map<unknown, Node<Result>>;
}

function createNode<Result>(): Node<Result> {
  return { byObject: new WeakMap(), byValue: new Map() };
}

function childOf<Result>(node: Node<Result>, key: unknown): Node<Result> {
  const children = typeof key === 'object' && key !== null ? node.byObject : node.byValue;
  let child = children.get(key as object);
  if (!child) {
    child = createNode();
    children.set(key as object, child);
  }
  return child;
}

/** Defines a kernel at its first use. Objects are held weakly, so the kernels of a user's `func` go when it does. */
export function memoise<Keys extends unknown[], Result>(define: (...keys: Keys) => Result): (...keys: Keys) => Result {
  const root = createNode<Result>();
  return (...keys) => {
    let node = root;
    for (let at = 0; at < keys.length; at++) node = childOf(node, keys[at]);
    node.result ??= define(...keys);
    return node.result;
  };
}
