import type { SyclProperties } from '../spirv/adapt/properties.js';

/** One of the forms in which a container offers a program. */
export interface Payload {
  /** Names it for people, within its container. */
  label: string;
  /** Several are to be linked. Each may be a container again. */
  parts: Uint8Array[];
  options: string;
  /** The triple and architecture that it was compiled for, where the container says. */
  target?: string;
  /** In a SYCL program, those of each part. */
  properties?: SyclProperties[];
}
