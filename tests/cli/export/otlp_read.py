"""Usage: otlp_read.py DESCRIPTORS FILE...

Has protoc decode OTLP requests, checks the protocol's rules, and prints a line of JSON for each
Sample, with its references resolved.
"""
import ast
import json
import subprocess
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any, Iterator

REQUEST = "opentelemetry.proto.collector.profiles.v1development.ExportProfilesServiceRequest"
Message = defaultdict[str, list[Any]]


def parse(lines: Iterator[str]) -> Message:
    message: Message = defaultdict(list)
    for line in lines:
        name, _, value = line.strip().partition(" ")
        if name == "}":
            break
        assert not name[0].isdigit(), f"a field that OTLP does not have: {line}"
        if value == "{":
            message[name].append(parse(lines))
        else:
            message[name[:-1]].append(ast.literal_eval(("b" if value[0] == '"' else "") + value))
    return message


def one(message: Message, name: str) -> Any:
    return message[name][0] if message[name] else 0


def plain(any_value: Message) -> Any:
    [[value]] = any_value.values()
    return value.decode() if isinstance(value, bytes) else value


class Dictionary:
    def __init__(self, tables: Message) -> None:
        self.tables = tables
        assert tables["string_table"][0] == b""
        assert tables["link_table"][0] == {"trace_id": [bytes(16)], "span_id": [bytes(8)]}
        for name in "mapping", "location", "function", "attribute", "stack":
            assert not tables[f"{name}_table"][0], f"the first {name} is not empty"
        for mapping in tables["mapping_table"][1:]:
            assert any(key.startswith("process.executable.build_id.") and value
                       for key, value in self.attributes(mapping).items()), "no build ID"

    def get(self, table: str, message: Message) -> Any:
        return self.tables[f"{table}_table"][one(message, f"{table}_index")]

    def text(self, message: Message, name: str) -> str:
        return str(self.tables["string_table"][one(message, f"{name}_strindex")].decode())

    def attributes(self, message: Message) -> dict[str, Any]:
        pairs = [self.tables["attribute_table"][i] for i in message["attribute_indices"]]
        found = {self.text(pair, "key"): plain(one(pair, "value")) for pair in pairs}
        assert len(found) == len(pairs), "a key is there twice"
        return found

    def stack(self, sample: Message) -> Iterator[dict[str, Any]]:
        for index in self.get("stack", sample)["location_indices"]:
            location = self.tables["location_table"][index]
            mapping = self.get("mapping", location)
            for line in location["lines"]:
                yield {"function": self.text(self.get("function", line), "name"),
                       "line": one(line, "line"), "module": self.text(mapping, "filename"),
                       **self.attributes(location), **self.attributes(mapping)}


def profile_type(profile: Message, dictionary: Dictionary) -> list[str]:
    """The sample type and unit, then the period type and unit if there is a period."""
    names = ["sample_type"] + ["period_type"] * bool(one(profile, "period"))
    return [dictionary.text(one(profile, name), part)
            for name in names for part in ("type", "unit")]


def samples_of(profile: Message, dictionary: Dictionary) -> Iterator[dict[str, Any]]:
    start, types = one(profile, "time_unix_nano"), profile_type(profile, dictionary)
    # The clock's samples are counted, and stand for the period each.
    counts_ticks = types == ["samples", "count", "cpu", "nanoseconds"]
    scale = one(profile, "period") if counts_ticks else 1
    assert len({(bool(s["values"]), bool(s["timestamps_unix_nano"]))
                for s in profile["samples"]}) == 1, "a profile's Samples differ in shape"
    for sample in profile["samples"]:
        times, link = sample["timestamps_unix_nano"], dictionary.get("link", sample)
        values = sample["values"] or [1] * len(times)
        assert values and len(times) in (0, len(values))
        assert all(start <= time < start + one(profile, "duration_nano") for time in times)
        yield {"type": types[2 * counts_ticks], "unit": types[2 * counts_ticks + 1],
               "profile_type": ":".join(types), "start": str(start),
               "profile": dictionary.attributes(profile), "value_count": len(sample["values"]),
               "values": [value * scale for value in values],
               "times": [str(time) for time in times],
               "attributes": dictionary.attributes(sample),
               "stack": list(dictionary.stack(sample)),
               "link": [one(link, "trace_id").hex(), one(link, "span_id").hex()]
               if sample["link_index"] else None}


numbers = count()
for path in sys.argv[2:]:
    decoded = subprocess.run(
        ["protoc", f"--descriptor_set_in={sys.argv[1]}", f"--decode={REQUEST}"],
        input=Path(path).read_bytes(), stdout=subprocess.PIPE, check=True).stdout
    request = parse(iter(decoded.decode().splitlines()))
    shared = Dictionary(one(request, "dictionary"))
    for group in request["resource_profiles"]:
        resource = {one(pair, "key").decode(): plain(one(pair, "value"))
                    for pair in one(group, "resource")["attributes"]}
        for each in one(group, "scope_profiles")["profiles"]:
            origin = {"file": path, "profile_number": next(numbers), "resource": resource}
            for found in samples_of(each, shared):
                print(json.dumps({**origin, **found}))
