/** Rewrites valid SPIR-V that some driver is known to crash on, or to refuse. */
import { encodeModule, reencode } from '../../../../spirv/encode.js';
import { readBinary } from '../../../../spirv/read.js';
import { validate } from '../../../../spirv/validate/index.js';
import { castsBuiltIn, extractBuiltIns } from './built-ins.js';
import { hasUnmarkedComposites, markComposites } from './composites.js';
import { checkImports } from './imports.js';
import { hasUnlistedVariables, listVariables } from './interfaces.js';
import { hasNegations, negateBySelect } from './negations.js';
import { dropTexelExtensions, hasTexelExtensions, importsChannelOrder, queryChannelOrder } from './pictures.js';
import { compareAddresses, comparesPointers } from './pointer-comparisons.js';
import {
  dropRepeatedCapabilities,
  dropUnknownExtensions,
  hasUnknownExtensions,
  misnamesBuiltIns,
  nameBuiltIns,
  repeatsCapabilities,
} from './preamble.js';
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
  { isNeeded: repeatsCapabilities, rewrite: dropRepeatedCapabilities },
  { isNeeded: misnamesBuiltIns, rewrite: nameBuiltIns },
];

/** Newer drivers are spared these. */
const OLD_DRIVER_REWRITES = [
  { isNeeded: hasNegations, rewrite: negateBySelect },
  { isNeeded: hasTexelExtensions, rewrite: dropTexelExtensions },
];

/** Gives the same bytes where nothing needs to change. */
export function legalise(spirv: Uint8Array, isOldDriver = false): Uint8Array {
  checkImports(spirv);
  const original = readBinary(spirv);
  let bytes = spirv;
  for (const { isNeeded, rewrite } of isOldDriver ? [...REWRITES, ...OLD_DRIVER_REWRITES] : REWRITES) {
    if (!isNeeded(original)) continue;
    const { instructions, bound } = rewrite(validate(bytes));
    bytes = encodeModule({ ...original, bound }, instructions.map(reencode));
  }
  return bytes;
}
