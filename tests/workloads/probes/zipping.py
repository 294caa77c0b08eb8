"""Makes a known number of calls into zlib."""
import zlib

total: int = 0
for n in range(1, 251):
    total += len(zlib.decompress(zlib.compress(b"x" * n))) + zlib.crc32(b"y" * n)
print(total)
