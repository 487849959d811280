/** Rewrites valid SPIR-V that some driver is known to crash on, or to refuse. */
import { encodeModule, reencode, spirvVersion } from '../../../../spirv/encode.js';
import { readBinary } from '../../../../spirv/read.js';
import { validate } from '../../../../spirv/validate/index.js';
import { castsBuiltIn, extractBuiltIns } from './built-ins.js';
import { hasUnmarkedComposites, markComposites } from './composites.js';
import { dropUnknownExtensions, hasUnknownExtensions } from './extensions.js';
import { checkImports } from './imports.js';
import { hasUnlistedVariables, listVariables } from './interfaces.js';
import { hasNegations, negateBySelect } from './negations.js';
import {
  checkSampledImages,
  dropTexelExtensions,
  hasTexelExtensions,
  importsChannelOrder,
  queryChannelOrder,
} from './pictures.js';
import { compareAddresses, comparesPointers } from './pointer-comparisons.js';
import { dropRedundantSaturation, hasSaturatingConversions } from './saturation.js';
import { hasWeakExchanges, strengthenExchanges } from './weak-exchanges.js';

const REWRITES = [
  { isNeeded: castsBuiltIn, rewrite: extractBuiltIns },
  { isNeeded: comparesPointers, rewrite: compareAddresses },
  { isNeeded: hasSaturatingConversions, rewrite: dropRedundantSaturation },
  { isNeeded: importsChannelOrder, rewrite: queryChannelOrder },
  { isNeeded: hasWeakExchanges, rewrite: strengthenExchanges },
  { isNeeded: hasUnmarkedComposites, rewrite: markComposites },
  { isNeeded: hasUnlistedVariables, rewrite: listVariables },
  { isNeeded: hasUnknownExtensions, rewrite: dropUnknownExtensions },
];

/** Newer drivers are spared these. */
const OLD_DRIVER_REWRITES = [
  { isNeeded: hasNegations, rewrite: negateBySelect },
  { isNeeded: hasTexelExtensions, rewrite: dropTexelExtensions },
];

/** Release 22.43 of Intel's driver ends the process on a later one. */
const OLD_DRIVER_VERSION = spirvVersion(1, 4);

/** Gives the same bytes where nothing needs to change. */
export function legalise(spirv: Uint8Array, isOldDriver = false): Uint8Array {
  checkImports(spirv);
  const original = readBinary(spirv);
  if (isOldDriver) checkSampledImages(original);
  let bytes = spirv;
  for (const { isNeeded, rewrite } of isOldDriver ? [...REWRITES, ...OLD_DRIVER_REWRITES] : REWRITES) {
    if (!isNeeded(original)) continue;
    const { instructions, bound } = rewrite(validate(bytes));
    bytes = encodeModule({ ...original, bound }, instructions.map(reencode));
  }
  if (!isOldDriver || original.version <= OLD_DRIVER_VERSION) return bytes;
  const { instructions, ...header } = readBinary(bytes);
  return encodeModule({ ...header, version: OLD_DRIVER_VERSION }, instructions.map(reencode));
}
