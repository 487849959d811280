// What OpenCL's specification says that a sampler gives, in f64. A picture is { size, texel(place), border }.

/** Along one axis: the texels that a coordinate touches, each as [index, weight]. */
function tapsOf(coordinate, size, { addressing, filter, normalized }) {
  let position = normalized ? coordinate * size : coordinate;
  if (addressing === 'repeat') position = (coordinate - Math.floor(coordinate)) * size;
  if (addressing === 'mirror') position = Math.abs(coordinate - 2 * Math.round(coordinate / 2)) * size;
  const address = (index) => {
    if (addressing === 'repeat') return (index + size) % size;
    return addressing === 'border' ? index : Math.min(Math.max(index, 0), size - 1);
  };
  if (filter === 'nearest') return [[address(Math.floor(position)), 1]];
  const lower = Math.floor(position - 0.5);
  const fraction = position - 0.5 - lower;
  return [
    [address(lower), 1 - fraction],
    [address(lower + 1), fraction],
  ];
}

export function sampleOf({ size, texel, border }, settings, point) {
  const blend = (place) => {
    const axis = place.length;
    if (axis === size.length) return place.every((index, at) => index >= 0 && index < size[at]) ? texel(place) : border;
    const parts = tapsOf(point[axis], size[axis], settings).map(([index, weight]) => {
      return blend([...place, index]).map((value) => value * weight);
    });
    return parts.reduce((sum, part) => sum.map((value, component) => value + part[component]));
  };
  return blend([]);
}

/** Every sampler but those that leave the outside undefined. */
export const SAMPLERS = ['nearest', 'linear'].flatMap((filter) => [
  ...['edge', 'border'].map((addressing) => ({ addressing, filter, normalized: false })),
  ...['edge', 'border', 'repeat', 'mirror'].map((addressing) => ({ addressing, filter, normalized: true })),
]);
