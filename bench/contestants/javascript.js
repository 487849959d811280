import { plain } from '../plain.js';

export function open() {
  return ({ name, args }) => ({ launch: () => plain[name](...args), read: () => args[0] });
}
