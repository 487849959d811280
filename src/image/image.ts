/** A program's bytes, out of any container and ready for a plugin. */
export interface Image {
  /** SPIR-V here has passed validation. */
  format: 'spirv' | 'native';
  /** Our own copy: nothing changes it. */
  bytes: Uint8Array;
  /** Compile and link options that its container carried. */
  options: string;
}
