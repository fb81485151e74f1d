"""The metadata and tensor list of a GGUF file, or of all parts of a split one."""

import re
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gguf import GGUFReader, GGUFValueType, ReaderField
from numpy.typing import DTypeLike, NDArray

from advisor.catalog.files import require_regular_file
from advisor.catalog.models.config import MOST_LAYERS, Config
from advisor.domain.base import InputError
from advisor.domain.limits import GGUF_ENTRIES, MODEL_DESCRIPTION_BYTES

SPLIT_NAME = re.compile(r"(?P<stem>.*)-\d{5}-of-(?P<parts>\d{5})(?P<suffix>\.gguf)", re.IGNORECASE)


class Tensor(NamedTuple):
    name: str
    elements: int
    size_bytes: int


class Header(NamedTuple):
    name: str
    first_file: Path
    metadata: dict[str, Any]
    tensors: list[Tensor]
    file_bytes: int


class _ReaderWithoutVocabulary(GGUFReader):
    """GGUFReader makes arrays for every token and merge, which takes many seconds. Step over them.

    It also trusts the counts and lengths that a file states, so these are held to the limits.
    """

    _entries = 0

    def _count(self, entries: int) -> None:
        self._entries += int(entries)
        GGUF_ENTRIES.require(self._entries)

    def _build_fields(self, offs: int, count: int) -> int:
        self._count(count)
        return super()._build_fields(offs, count)

    def _build_tensor_info(self, offs: int, count: int) -> tuple[int, list[ReaderField]]:
        self._count(count)
        return super()._build_tensor_info(offs, count)

    def _get(self, offset: int, dtype: DTypeLike, count: int = 1, override_order: Any = None) -> NDArray[Any]:
        if "data_offset" not in vars(self):  # still in the header
            MODEL_DESCRIPTION_BYTES.require(int(offset) + int(count) * np.dtype(dtype).itemsize)
        return super()._get(offset, dtype, count, override_order)

    def _get_field_parts(
        self, orig_offs: int, raw_type: int
    ) -> tuple[int, list[NDArray[Any]], list[int], list[GGUFValueType]]:
        if raw_type == GGUFValueType.ARRAY:
            order = "<" if self.endianess.name == "LITTLE" else ">"
            array_head, text_length = struct.Struct(f"{order}IQ"), struct.Struct(f"{order}Q")
            content = self.data.data
            item_type, items = array_head.unpack_from(content, orig_offs)
            if items > MOST_LAYERS:
                end = orig_offs + array_head.size
                if item_type == GGUFValueType.STRING:
                    MODEL_DESCRIPTION_BYTES.require(end + items * text_length.size)
                    for _ in range(items):
                        end += text_length.size + text_length.unpack_from(content, end)[0]
                else:
                    end += items * np.dtype(self.gguf_scalar_to_np[item_type]).itemsize
                return end - orig_offs, [], [], []
            self._count(items)
        return super()._get_field_parts(orig_offs, raw_type)


def read_header(path: Path) -> Header:
    name, files = path.name.removesuffix(".gguf"), [path]
    if split := SPLIT_NAME.fullmatch(path.name):
        name, count = split["stem"], int(split["parts"])
        names = [f"{name}-{part:05}-of-{count:05}{split['suffix']}" for part in range(1, count + 1)]
        files = [path.with_name(part_name) for part_name in names] or files
    stats = [file.stat() for file in files]
    parts = [
        _read_part(file, stat.st_mtime_ns, stat.st_size) for file, stat in zip(files, stats, strict=True)
    ]
    metadata = parts[0][0]
    if (expected := Config(metadata).count("split.count")) > len(files):
        raise InputError(
            f"this is one of {expected} parts, which must be named NAME-00001-of-{expected:05}.gguf"
        )
    tensors = [tensor for _, part_tensors in parts for tensor in part_tensors]
    return Header(name, files[0], metadata, tensors, sum(stat.st_size for stat in stats))


@lru_cache(maxsize=256)
def _read_part(path: Path, modified_ns: int, size_bytes: int) -> tuple[dict[str, Any], list[Tensor]]:
    """The time and size only key the cache."""
    require_regular_file(path)
    try:
        with np.errstate(over="raise"):
            reader = _ReaderWithoutVocabulary(path)
        metadata = {
            key: field.contents() for key, field in reader.fields.items() if not key.startswith("tokenizer.")
        }
    except (ValueError, LookupError, ArithmeticError, RecursionError, struct.error) as error:
        raise InputError(f"{path.name} is neither a .json file nor a complete GGUF file ({error})") from error
    return metadata, [Tensor(each.name, int(each.n_elements), int(each.n_bytes)) for each in reader.tensors]
