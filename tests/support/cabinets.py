"""Writes Microsoft cabinets: plain or with LZX, with equal files stored once, and in sets of two."""

import functools
import struct

FRAME = 32768
ZEROS = bytes(FRAME)
LZX = 3 | 21 << 8
CALL_RANGE = 12_000_000
CONTINUED_FROM, CONTINUED_TO = 0xFFFD, 0xFFFE


def words_of(bits):
    bits += "0" * (-len(bits) % 16)
    return b"".join(struct.pack("<H", int(bits[at : at + 16], 2)) for at in range(0, len(bits), 16))


def with_absolute_calls(frame, start):
    """LZX rewrites the targets of x86 calls, but only in the first GiB."""
    frame = bytearray(frame)
    at = frame.find(0xE8)
    while 0 <= at < len(frame) - 10 and start < 1 << 30:
        (target,), here = struct.unpack_from("<i", frame, at + 1), start + at
        if -here <= target < CALL_RANGE:
            struct.pack_into("<i", frame, at + 1, target + here if target < CALL_RANGE - here else target - CALL_RANGE)
        at = frame.find(0xE8, at + 5)
    return bytes(frame)


@functools.cache
def lzx_zeros(sends_codes):
    """256 zeros and 127 matches of 256 bytes. Each table has two codes of one bit, which later blocks keep."""

    def table(size, *used):
        lengths_of_changes = "".join("0001" if change in (0, 16) else "0000" for change in range(20))
        return lengths_of_changes + "".join(str(int(sends_codes and symbol in used)) for symbol in range(size))

    return words_of(f"001{FRAME:024b}" + table(256, 0) + table(400, 7) + table(249, 0, 247) + "0" * 256 + "11" * 127)


def lzx_blocks(frames):
    """All but frames of zeros are stored as they are."""
    sends_codes = True
    for number, frame in enumerate(frames):
        if number and frame == ZEROS:
            yield lzx_zeros(sends_codes), FRAME
            sends_codes = False
            continue
        header = words_of(("" if number else f"1{CALL_RANGE:032b}") + f"011{len(frame):024b}")
        body = with_absolute_calls(frame, number * FRAME) + bytes(len(frame) % 2)
        yield header + struct.pack("<3I", 1, 1, 1) + body, len(frame)


def frames_of(contents):
    """Each content is bytes, or a list of pieces."""
    rest = b""
    for content in contents:
        for piece in content if isinstance(content, list) else [content]:
            rest += piece
            whole = len(rest) - len(rest) % FRAME
            yield from (rest[at : at + FRAME] for at in range(0, whole, FRAME))
            rest = rest[whole:]
    yield from filter(None, [rest])


def size_of(content):
    return sum(map(len, content)) if isinstance(content, list) else len(content)


def folder_of(files, number, lzx):
    """Its rows of files, and its blocks. Equal files share their place, as WiX has them."""
    stored, rows = [], []
    for name, content in files.items():
        if content not in stored:
            stored.append(content)
        rows.append((name, size_of(content), sum(map(size_of, stored[: stored.index(content)])), number))
    return rows, list(lzx_blocks(frames_of(stored)) if lzx else ((frame, len(frame)) for frame in frames_of(stored)))


def assemble(rows, folders, lzx, previous="", following=""):
    links = b"".join(name.encode() + b"\0disk\0" for name in (previous, following) if name)
    table = b"".join(struct.pack("<IIHHHH", *row, 0x21, 0, 0) + name.encode() + b"\0" for name, *row in rows)
    table_at, heads, body = 36 + len(links) + 8 * len(folders), b"", b""
    for blocks in folders:
        heads += struct.pack("<IHH", table_at + len(table) + len(body), len(blocks), LZX if lzx else 0)
        body += b"".join(struct.pack("<IHH", 0, len(block), size) + block for block, size in blocks)
    counts = len(folders), len(rows), bool(previous) + 2 * bool(following), 0, bool(previous)
    header = struct.pack("<4s5I2B5H", b"MSCF", 0, table_at + len(table) + len(body), 0, table_at, 0, 3, 1, *counts)
    return header + links + heads + table + body


def cabinet(files, lzx=False):
    rows, blocks = folder_of(files, 0, lzx)
    return assemble(rows, [blocks], lzx)


def cabinet_set(files, lzx=False):
    """cab1.cab and cab2.cab. The largest file begins in the first and ends in the second, and two others follow."""
    *small, largest = sorted(files, key=lambda name: len(files[name]))
    rows, blocks = folder_of({name: files[name] for name in [*small[:-2], largest]}, 0, lzx)
    later_rows, later_blocks = folder_of({name: files[name] for name in small[-2:]}, 1, lzx)
    (block, size), crossing = blocks[-2], rows.pop()[:3]
    first = [*rows, (*crossing, CONTINUED_TO)], [[*blocks[:-2], (block[:100], 0)]]
    second = [(*crossing, CONTINUED_FROM), *later_rows], [[(block[100:], size), blocks[-1]], later_blocks]
    return {"cab1.cab": assemble(*first, lzx, following="cab2.cab"), "cab2.cab": assemble(*second, lzx, "cab1.cab")}
