import koffi from 'koffi';

/** Binds C functions, given by their parameter types, that return a status. They throw unless it is zero. */
export function bindChecked(libraryName, signatures) {
  const library = koffi.load(libraryName);
  const entries = Object.entries(signatures).map(([name, parameters]) => {
    const call = library.func(`int ${name}(${parameters})`);
    const checked = (...args) => {
      const status = call(...args);
      if (status !== 0) throw new Error(`${name} gave status ${status}`);
    };
    return [name, checked];
  });
  return Object.fromEntries(entries);
}

/** The handle that a call writes to the place that it is given. */
export function handleFrom(call) {
  const place = new BigUint64Array(1);
  call(place);
  return place[0];
}
