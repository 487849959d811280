/** Flattens settings to the `path.to.key=value` lines that settings.cpp reads. A list also gives `path.length`. */
export function encodeSettings(settings) {
  return linesOf(settings, []).join('\n');
}

function linesOf(value, path) {
  if (value === undefined) return [];
  if (typeof value !== 'object') return [`${path.join('.')}=${typeof value === 'boolean' ? Number(value) : value}`];
  const entries = Array.isArray(value) ? [['length', value.length], ...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, each]) => linesOf(each, [...path, key]));
}
