// Runs the test files that it is given in one process, where Node's runner would start Node, the loader and PoCL for each.
import { pathToFileURL } from 'node:url';

await Promise.all(process.argv.slice(2).map((file) => import(pathToFileURL(file))));
