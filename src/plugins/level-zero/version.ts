/** Level Zero's three ways of writing a version. */

/** API and extension versions, as `ZE_MAKE_VERSION` packs them. */
export function packVersion(major: number, minor: number): number {
  return major * 0x10000 + minor;
}

export function formatVersion(packed: number): string {
  return `${packed >>> 16}.${packed & 0xffff}`;
}

/** A later minor version keeps all that an earlier one has. A new major version need not. */
export function isCompatible(listed: number | undefined, wanted: number): boolean {
  return listed !== undefined && listed >>> 16 === wanted >>> 16 && listed >= wanted;
}

export function formatDriverVersion(packed: number): string {
  return `${packed >>> 24}.${(packed >>> 16) & 0xff}.${packed & 0xffff}`;
}
