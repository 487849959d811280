/**
 * Whether a driver's `major.minor.build`, which more text may follow, is at least the one given. A version with fewer
 * fields belongs to a development build, which is taken to be new.
 */
export function isVersionAtLeast(version: string, major: number, minor: number, build: number): boolean {
  const fields = version.split('+')[0].split('.');
  if (fields.length < 3) return true;
  const differences = [major, minor, build].map((least, index) => (Number.parseInt(fields[index], 10) || 0) - least);
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}
