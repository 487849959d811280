class Node<Result> {
  result?: Result;
  readonly #byObject = new WeakMap<object, Node<Result>>();
  readonly #byValue = new Map<unknown, Node<Result>>();

  child(key: unknown): Node<Result> {
    const children = Object(key) === key ? this.#byObject : this.#byValue;
    if (!children.has(key as object)) children.set(key as object, new Node());
    return children.get(key as object)!;
  }
}

/** Defines a kernel at its first use. Objects are held weakly, so the kernels of a user's function go when it does. */
export function memoise<Keys extends unknown[], Result>(define: (...keys: Keys) => Result): (...keys: Keys) => Result {
  const root = new Node<Result>();
  return (...keys) => {
    let node = root;
    for (let at = 0; at < keys.length; at++) node = node.child(keys[at]);
    node.result ??= define(...keys);
    return node.result;
  };
}
