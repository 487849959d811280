"""NumPy's side of npy.test.js: `write FOLDER` makes the samples, and `check FOLDER` compares our copies with them."""
import itertools
import pathlib
import sys

import numpy as np

CODES = ['b1', 'i1', 'u1', 'i2', 'u2', 'i4', 'u4', 'i8', 'u8', 'f2', 'f4', 'f8']
SHAPES = [(), (0,), (3, 0, 2), (5,), (2, 3), (2, 3, 4)]


def write(folder):
    for at, (code, order, shape, layout, major) in enumerate(itertools.product(CODES, '<>', SHAPES, 'CF', [1, 2, 3])):
        values = (np.arange(np.prod(shape, dtype=int)) * 37 - 5).reshape(shape)
        with open(folder / f'sample-{at}.npy', 'wb') as file:
            np.lib.format.write_array(file, np.array(values, dtype=order + code, order=layout), version=(major, 0))
    np.save(folder / 'fortran.npy', np.asfortranarray(np.array([[1, 2, 3], [4, 5, -6]], '>i2')))
    np.save(folder / 'complex.npy', np.zeros(2, 'c8'))
    np.save(folder / 'strings.npy', np.array(['a']))
    np.save(folder / 'dates.npy', np.zeros(2, 'M8[s]'))
    np.save(folder / 'objects.npy', np.array([{}]))
    np.save(folder / 'records.npy', np.zeros(2, [('x', 'f4', (2,)), ('é', 'i4')]))
    np.savez(folder / 'archive.npz', np.zeros(2))


def check(folder):
    samples = list(folder.glob('sample-*.npy'))
    for path in samples:
        sample, copy = np.load(path), np.load(folder / f'copy-{path.name}')
        assert copy.shape == sample.shape and copy.dtype == sample.dtype.newbyteorder('<'), path
        assert np.array_equal(copy, sample), path
    print(len(samples))


{'write': write, 'check': check}[sys.argv[1]](pathlib.Path(sys.argv[2]))
