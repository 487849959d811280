/** Remedies for the mistakes that clang cannot explain, since it does not know how Offlane is used. */
import { OffloadError } from '../../core/error.js';
import type { SourceLanguage } from './options.js';

const HINTS: Readonly<Record<SourceLanguage, readonly [symptom: RegExp, remedy: string][]>> = {
  opencl: [
    [
      /unknown type name '__(global|device)__'/,
      "It looks like CUDA C, which needs { language: 'cuda' } or a .cu file.",
    ],
  ],
  cuda: [
    [/unknown type name '(__)?kernel'/, "It looks like OpenCL C, which needs { language: 'opencl' } or a .cl file."],
    [/undeclared identifier '?cuda[A-Z]/, "Leave out the host's code: a source holds only kernels and what they call."],
  ],
};

export function withHint(error: OffloadError, language: SourceLanguage): OffloadError {
  const { code, message, log = '' } = error;
  const remedy = HINTS[language].find(([symptom]) => symptom.test(log))?.[1];
  return remedy ? new OffloadError(code, `${message.split('\n')[0]} ${remedy}`, { log }) : error;
}
