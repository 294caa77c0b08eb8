# What the tests of exports share.
# shellcheck shell=bash
EXPORT=$ROOT/tests/cli/export
unset "${!OTEL_@}"
export no_proxy='*'

# otlp FILTER FILE...: applies a jq filter to the array of all Samples in those requests.
otlp() {
	local filter=$1 descriptors=$BATS_FILE_TMPDIR/descriptors
	shift
	[ -s "$descriptors" ] || "$TOOLCHAIN/bin/python" -c '
import sys
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import DESCRIPTOR
files = FileDescriptorSet()
def add(file):
    for needed in file.dependencies:
        add(needed)
    if all(known.name != file.name for known in files.file):
        file.CopyToProto(files.file.add())
add(DESCRIPTOR)
sys.stdout.buffer.write(files.SerializeToString())' >"$descriptors"
	/usr/bin/python3 "$EXPORT/otlp_read.py" "$descriptors" "$@" >decoded.json &&
		jq -c -r -s -L "$EXPORT" "include \"pyroscope\"; def sum: map(.values[]) | add; $filter" decoded.json
}
