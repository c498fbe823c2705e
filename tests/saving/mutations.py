"""Random damage to JSON, arrays, tables and bytes. Each function draws from the `random.Random` that it is given."""

import copy
import io
import json
import math
import zipfile

import numpy as np
import pyarrow as pa

ODD_NUMBERS = [0, 1, -1, 2, 3, 255, 2**31 - 1, 2**31, 10**9, 2**63, 10**400, 0.5, 1.0, -2.5, 1e-300, 1e30, 1e300]
ODD_VALUES = [None, True, False, math.nan, math.inf, "", "auto", "\ud800", [], [1], ["a"], [[]], {}, {"kind": None}]
WORDS = [
    *("local", "global", "hybrid", "mean", "full", "pearson", "keep", "zero", "fast", "dense", "sparse"),
    *("tfidf", "lsa", "glsa", "lpp", "multilevel", "foreign"),
]
DTYPES = ["?", "u1", "<i4", ">i4", "<u4", "<i8", "<f2", "<f4", ">f4", "<f8", "g", "<c8", "U2", "O", "<i4,<i4"]


def in_bytes(random, content):
    at, other = sorted(random.randrange(len(content) + 1) for _ in range(2))
    word = at // 4 * 4
    number = random.choice([0, 1, 8, 2**31 - 1, 2**31, 2**32 - 1]).to_bytes(4, "little")
    flipped = bytes(byte ^ 1 << random.randrange(8) for byte in content[at : at + 1])
    return random.choice(
        [
            *[content[:at] + flipped + content[at + 1 :]] * 4,
            *[content[:word] + number + content[word + 4 :]] * 3,
            content[:at] + random.randbytes(other - at) + content[other:],
            content[:at] + bytes(other - at) + content[other:],
            content[:at] + content[other:],
            content[:other] + content[at:],
            content[:at],
            b"",
        ]
    )


def in_json(random, content):
    """Drops an entry, or gives it an odd value, one near its own, or that of another entry."""
    if random.random() < 0.1:
        return random.choice([*[in_bytes(random, content)] * 9, b"[" * 100_000])
    tree = json.loads(content)
    places = [place for place in _places(tree) if "bytes" not in place[0] or random.random() < 0.1]
    (parent, key), (donor, donated) = random.choice(places), random.choice(places)
    old = parent[key]
    if isinstance(old, bool):
        near = [not old]
    elif isinstance(old, int | float):
        near = [old + 1, old - 1, -old, 2 * old]
    else:
        near = WORDS if isinstance(old, str) else [copy.deepcopy(donor[donated])]
    parent[key] = random.choice(random.choice([ODD_NUMBERS, ODD_VALUES, near]))
    if random.random() < 0.1:
        del parent[key]
    return json.dumps(tree).encode()


def _places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from _places(node[key])


def in_array(random, array):
    """Changes some values, or else the type, the shape or the order."""
    if random.random() < 0.25 or not array.size:
        with np.errstate(all="ignore"):
            retyped = array.astype(random.choice(DTYPES))
        shapes = [array[:0], array[1:], array[..., :0], array[..., 1:], array.T, array[None], np.tile(array, 2)]
        return random.choice([retyped, retyped, array[::-1], np.asfortranarray(array), *shapes])
    changed = array.copy()
    values, at = changed.reshape(-1), random.randrange(array.size)
    if array.dtype.kind == "f":
        limits = np.finfo(array.dtype)
        odd = [np.nan, np.inf, -np.inf, 1e18, 1e-30, limits.smallest_subnormal, -values[at]]
    else:
        limits = np.iinfo(array.dtype)
        odd = [values.max() + 1, values.max(), values[at] + 1, values[at] - 1]
    value = random.choice([0, 1, -1, 2, limits.min, limits.max, values[at - 1], values[at - 1], *odd])
    values[random.choice([at, at, at, slice(at, at + 4), slice(None)])] = value
    return changed


def in_npy(random, content):
    """Changes the array, or only what its header claims."""
    array, out = np.load(io.BytesIO(content)), io.BytesIO()
    if random.random() < 0.9:
        np.save(out, in_array(random, array))
        return out.getvalue()
    header = np.lib.format.header_data_from_array_1_0(array)
    header[random.choice(["shape", "shape", "descr"])] = random.choice([(-1,), (2**40,), (2**70, 0), (), [], "V0"])
    np.lib.format.write_array_header_1_0(out, header)
    return out.getvalue() + array.tobytes()


def in_npz(random, content):
    """Changes, drops or repeats one of the arrays."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as target:
        members = [source.read(name) for name in source.namelist()]
        at = random.randrange(len(members))
        members[at : at + 1] = random.choice([*[[in_npy(random, members[at])]] * 12, [], [members[at]] * 2, [b"?"]])
        for place, member in enumerate(members):
            target.writestr(f"arr_{place}.npy", member)
    return out.getvalue()


def in_arrow(random, content):
    """Changes a column's name, type, order or values."""
    table = pa.ipc.open_file(content).read_all()
    at = random.randrange(table.num_columns)
    name, column = table.column_names[at], table[at].combine_chunks()
    values = column.to_pylist()
    values[random.randrange(len(values))] = random.choice([None, values[0]])
    others = [pa.array(values, column.type), column[::-1], pa.nulls(len(table))]
    others += [pa.DictionaryArray.from_arrays(list(range(len(table))), column)]
    others += [pa.array(range(len(table))), pa.array([b"\xff"] * len(table)), pa.array([["a"]] * len(table))]
    table = random.choice(
        [
            *[table.set_column(at, name, random.choice(others))] * 6,
            table.set_column(at, random.choice(["id", "text", "title", "other"]), column),
            table.append_column(name, column),
            table.remove_column(at),
            table[1:],
        ]
    )
    out = io.BytesIO()
    with pa.ipc.new_file(out, table.schema) as writer:
        writer.write_table(table, max_chunksize=random.choice([None, 3]))
    return out.getvalue()
