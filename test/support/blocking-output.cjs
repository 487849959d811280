// Preloaded on every bed. Node makes its pipes non-blocking, and native code then loses what does not fit at once:
// the end of the leak checker's table, or a kernel's printf.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
