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
  if (!children.has(key as object)) children.set(key as object, createNode());
  return children.get(key as object)!;
}

/** Defines a kernel at its first use. Objects are held weakly, so the kernels of a user's `func` go when it does. */
export function memoise<Keys extends unknown[], Result>(define: (...keys: Keys) => Result): (...keys: Keys) => Result {
  const root = createNode<Result>();
  return (...keys) => {
    const node = keys.reduce<Node<Result>>(childOf, root);
    node.result ??= define(...keys);
    return node.result;
  };
}
