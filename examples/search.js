// Finds the ten embeddings that are nearest to a query, by the cosine of their angle.
// Usage: node examples/search.js [EMBEDDINGS.npy], where the file holds a row of f32 for each item
import { f32, readNpy, selectDevice } from 'offlane';
import { map, matmul, reduce, topK } from 'offlane/algorithms';

const device = selectDevice();
const embeddings = device.alloc(f32, process.argv[2] ? readNpy(process.argv[2]) : { shape: [200_000, 384] });
if (!process.argv[2]) await map(embeddings, () => Math.random() - 0.5, { into: embeddings });

const squaresOf = (vectors) => reduce(vectors, 'sum', { axis: -1, map: (x) => x * x });
const squares = await squaresOf(embeddings);

async function search(query) {
  const operands = [await matmul(embeddings, query), squares, await squaresOf(query)];
  const { values, indices } = await topK(await map(operands, (dot, a, b) => dot / Math.sqrt(a * b) || 0), 10);
  return [await indices.read(), await values.read()];
}

// The query is one of the rows, so that row must come first.
const [rows, cosines] = await search(embeddings.slice([42, 43]).reshape([-1]));
for (const [place, row] of rows.entries()) console.log(`row ${row}: ${cosines[place].toFixed(4)}`);
