#!/usr/bin/env bats
# prof record --otlp, against a server on loopback.
# shellcheck disable=SC2016 # jq expands them
load helpers
load export

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build named
	export NAMED=$PWD/named
}

# serve ANSWER...: starts otlp_server.py, and sets URL.
serve() {
	rm -f log ./*.otlp
	start /usr/bin/python3 "$EXPORT/otlp_server.py" "$@" >log 2>>server.errors
	eventually test -s log
	URL=$(head -n 1 log)
}

requests() { tail -n +2 log | jq -c -r -s "$1"; }
has_requests() { [ "$(wc -l <log)" -gt "$1" ]; }
recorded() { report .samples | sed -E ':a; s/([0-9])([0-9]{3})($|,)/\1,\2\3/; ta'; }

@test "batches carry every sample with its labels, as the environment says" {
	need_sampling
	toolchain otlp
	build labels/scopes
	serve 200
	OTEL_EXPORTER_OTLP_HEADERS='authorization=Bearer%20abc' OTEL_RESOURCE_ATTRIBUTES=zone=a \
		run -0 prof record -e cpu-clock --otlp "$URL" --otlp-interval 50ms ./scopes
	contains "$output" "$(recorded) samples sent over OTLP, 0 dropped"
	same "$(requests 'map([.path, .headers["authorization", "Content-Type", "Content-Encoding"]]) | unique[]')" \
		'["/v1development/profiles","Bearer abc","application/x-protobuf","gzip"]'
	same "$(otlp 'group_by([.attributes.tenant, .stack[0].function]) | map([.[0].attributes.tenant, .[0].stack[0].function, sum])' ./*.otlp)" \
		"$(report '[.rows[] | select(.self > 0) | [.keys[], .self]] | sort' -s label:tenant,sym --no-inline)"
	same "$(jq -s -c 'map(.resource) | unique[]' decoded.json)" \
		"{\"zone\":\"a\",\"service.name\":\"unknown_service:scopes\",\"host.name\":\"$(uname -n)\"}"
}

@test "CPU, off-CPU, marker and span batches keep Pyroscope's rules, and have the report's totals" {
	need_root
	toolchain otlp
	build shop
	serve 200
	prof record -q -e 'cpu-clock,%shop:order(tenant=arg1:str),page-faults/period=2/' --span func:price_order --off-cpu \
		--otlp "$URL" --otlp-interval 200ms ./shop 20 >/dev/null
	same "$(otlp '[pyroscope_faults, has_plain_names]' ./*.otlp)" '[[],true]'
	same "$(jq -s -c 'group_by(.profile["prof.event"]) | map([.[0].profile["prof.event"], (map(.values[]) | add)])' decoded.json)" \
		"$(prof_json report | jq -c '.events | map([.name, .period]) | sort')"
	same "$(jq -s -r 'map(.profile_type) | unique[]' decoded.json)" "func_price_order:nanoseconds:func_price_order:nanoseconds
off_cpu:nanoseconds
page_faults:count:page_faults:count
samples:count:cpu:nanoseconds
shop_order:count:shop_order:count"
	# A request that is sent again must not hold a profile that was already stored.
	same "$(jq -s -c 'group_by(.file) | map(map(.profile_number) | unique | length) | unique' decoded.json)" '[1]'
	same "$(jq -s -c 'map(.attributes | keys[] | select(test("^(thread|process)[.]"))) | unique' decoded.json)" '["thread.name"]'
}

@test "--otlp-detail full sends the ids of threads, and the time of every sample" {
	need_sampling
	toolchain otlp
	serve 200
	prof record -q -e cpu-clock,page-faults/period=2/ --otlp "$URL" --otlp-detail full "$NAMED" 50
	same "$(otlp 'map(.attributes as $a | .times[] | [$a["process.pid"], $a["thread.id"]]) | sort' ./*.otlp)" \
		"$(samples 'map([.pid, .tid]) | sort')"
	same "$(otlp pyroscope_faults ./*.otlp)" '[]'
}

@test "the limit on series holds across batches, with one warning, and no sample is lost to it" {
	toolchain otlp
	need_sampling
	cat >renames.py <<-'END'
		import time
		for i in range(60):
		    with open("/proc/self/comm", "w") as comm:
		        comm.write(f"job{i}")
		    end = time.process_time() + 0.01
		    while time.process_time() < end:
		        pass
	END
	serve 200
	run -0 prof record -e cpu-clock --otlp "$URL" --otlp-interval 100ms --otlp-max-series 20 /usr/bin/python3 renames.py
	same "$(grep -c "attribute 'thread.name' has too many values for the limit of 20 series" <<<"$output")" 1
	same "$(otlp '[(map(series) | unique | length), sum]' ./*.otlp)" "[16,$(report .period)]"
}

@test "an error in plain text is shown on one line, and a 404 names the Collector's feature gate" {
	need_sampling
	printf 'failed to convert:\n  sample \033 is wrong\n' >body
	serve text=400 text=404 text=500
	run -0 prof record -q --otlp "$URL" "$NAMED" 20
	contains "$output" 'answered 400: failed to convert: sample \x1b is wrong; '
	run -0 prof record -q --otlp "$URL" "$NAMED" 20
	contains "$output" --feature-gates=service.profilesSupport
	head -c 100000 /dev/zero | tr '\0' x >body
	run -0 prof record -q --otlp "$URL" "$NAMED" 20
	contains "$output" 'xxx...; '
	between "${#output}" 800 1300
}

@test "the URL may come from the environment, where the setting for profiles wins" {
	need_sampling
	serve 200
	export OTEL_EXPORTER_OTLP_ENDPOINT=$URL/base/ OTEL_EXPORTER_OTLP_COMPRESSION=none
	prof record -q --otlp env "$NAMED" 20
	OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=$URL/exact OTEL_EXPORTER_OTLP_PROFILES_COMPRESSION=gzip \
		prof record -q --otlp env "$NAMED" 20
	prof record -q --otlp "$URL/given" "$NAMED" 20
	same "$(requests 'map([.path, .headers["Content-Encoding"]]) | unique')" \
		'[["/base/v1development/profiles",null],["/exact","gzip"],["/given",null]]'
}

@test "429, 503 and a broken connection are tried again, after the pause that was asked for" {
	need_sampling
	serve 429 hangup 200 503 200
	OTEL_EXPORTER_OTLP_TIMEOUT=60000 run -0 prof record --otlp "$URL" "$NAMED" 20
	contains "$output" 'answered 429: not\x1b now'
	contains "$output" "$(recorded) samples sent over OTLP, 0 dropped"
	at_least "$(requests '.[1].time - .[0].time')" 1
	OTEL_EXPORTER_OTLP_TIMEOUT=60000 run -0 prof record --otlp "$URL" "$NAMED" 20
	contains "$output" "$(recorded) samples sent over OTLP, 0 dropped"
	same "$(requests 'map(.answer)[:5] | join(" ")')" "429 hangup 200 503 200"
}

@test "other HTTP errors are not retried, and the command's exit status is kept" {
	need_sampling
	serve 400 partial
	run -3 prof record -q --otlp "$URL" --otlp-interval 1h sh -c "$NAMED 20; exit 3"
	contains "$output" "answered 400"
	contains "$output" "0 samples sent over OTLP, $(recorded) dropped"
	run -0 prof record -q --otlp "$URL" --otlp-interval 1h "$NAMED" 20
	contains "$output" "rejected part of a batch: too old"
	contains "$output" "$(recorded) in batches that were partly rejected"
	same "$(requests length)" 2
}

@test "a refused connection loses only the batches, not the recording" {
	need_sampling
	serve refuse
	run -0 prof record --otlp "${URL/\/\////user:secret@}" --otlp-interval 50ms "$NAMED" 300
	same "$(grep -c 'cannot send to the OTLP server' <<<"$output")" 1
	contains "$output" "0 samples sent over OTLP, $(recorded) dropped"
	lacks "$output" secret
}

@test "sampling goes on while the server stalls, and all arrives afterwards" {
	need_sampling
	serve stall
	OTEL_EXPORTER_OTLP_TIMEOUT=0 start "$PROF" record --otlp "$URL" --otlp-interval 500ms -F 200 "$NAMED" 600000 2>said
	eventually has_requests 1
	eventually has_samples $(($(report .samples) + 50))
	same "$(requests length)" 1
	touch go
	kill "$PID"
	wait "$PID"
	contains "$(cat said)" "$(recorded) samples sent over OTLP, 0 dropped"
	at_least "$(requests length)" 2
}

@test "at the end, a stalled server is waited for until the timeout or a signal" {
	need_sampling
	serve stall
	OTEL_EXPORTER_OTLP_TIMEOUT=200 run -0 prof record --otlp "$URL" "$NAMED" 20
	contains "$output" "0 samples sent over OTLP, $(recorded) dropped"
	serve stall
	OTEL_EXPORTER_OTLP_TIMEOUT=0 start "$PROF" record --otlp "$URL" --otlp-interval 1h "$NAMED" 20 2>said
	eventually has_requests 1
	kill "$PID"
	wait "$PID"
	contains "$(cat said)" "0 samples sent over OTLP, $(recorded) dropped"
}

@test "the queue is bounded and drops the oldest, and tables may be reset under a batch" {
	toolchain otlp
	local sent dropped
	serve stall
	# A round has 16 samples, in 9 batches but for the first.
	OTEL_EXPORTER_OTLP_TIMEOUT=0 start "$PROGRAMS/varied" --send "$URL" 20 >said
	eventually grep -q queued said
	touch go
	wait "$PID"
	read -r sent dropped < <(tail -n 1 said)
	same $((sent + dropped)) 320
	between "$(requests length)" 64 65
	local files=(./*.otlp)
	same "$(otlp 'map("\(.stack[0].function[:3]) \(.values | length)") | join(" ")' "${files[@]: -9}")" \
		"par 3 lex 2 ord 1 ret 1 ser 1 loc 1 ren 4 dee 1 f<a 2"
	rm go
	serve 200
	must "$PROGRAMS/varied" --send "$URL" 1
	same "$(otlp 'map("\(.stack[0].function[:3]) \(.values | length)") | sort | join(" ")' ./*.otlp)" \
		"dee 1 f<a 2 lex 2 loc 1 ord 1 par 3 ren 4 ret 1 ser 1"
}

@test "a batch with more events than the queue's limit on batches arrives whole" {
	need_sampling
	serve stall
	OTEL_EXPORTER_OTLP_TIMEOUT=0 start "$PROF" record -m 64 --call-graph none --otlp "$URL" --otlp-interval 1h \
		-e "$(seq -f 'page-faults/name=e%g,period=5/' -s , 80)" "$NAMED" 1 2>said
	eventually has_requests 1
	touch go
	wait "$PID"
	contains "$(cat said)" "sent over OTLP, 0 dropped"
	same "$(requests length)" "$(prof_json report | jq '.events | map(select(.samples > 0)) | length')"
	at_least "$(requests length)" 66
}

@test "HTTPS checks the server's certificate, and shows the client's" {
	need_sampling
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null
	cat key.pem certificate.pem >both.pem
	serve --tls both.pem 200
	export OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=certificate.pem OTEL_EXPORTER_OTLP_CLIENT_KEY=key.pem
	run -0 prof record --otlp "$URL" "$NAMED" 20
	contains "$output" "check the certificates"
	same "$(requests length)" 0
	OTEL_EXPORTER_OTLP_CERTIFICATE=certificate.pem run -0 prof record --otlp "$URL" "$NAMED" 20
	contains "$output" "$(recorded) samples sent over OTLP, 0 dropped"
}

@test "wrong settings are refused before the command runs" {
	serve 200
	local record=(record --otlp "$URL" touch ran)
	refuses 2 "not an HTTP URL" record --otlp "${URL#http://}" touch ran
	refuses 2 "OTEL_EXPORTER_OTLP_ENDPOINT is not set" record --otlp env touch ran
	refuses 2 "add --otlp URL" record --otlp-interval 1s touch ran
	refuses 2 "--otlp-detail has nowhere to send" record --otlp-detail full touch ran
	refuses 2 "use compact or full" record --otlp-detail most "${record[@]:1}"
	refuses 2 "not a number of series" record --otlp-max-series few "${record[@]:1}"
	refuses 2 "no limit on series" record --otlp-detail full --otlp-max-series 5 "${record[@]:1}"
	refuses 2 "leave out '--unwind later'" record --unwind later "${record[@]:1}"
	OTEL_EXPORTER_OTLP_ENDPOINT=$URL OTEL_EXPORTER_OTLP_PROTOCOL=grpc refuses 2 "only http/protobuf" record --otlp env touch ran
	OTEL_EXPORTER_OTLP_HEADERS='a=b%0D%0Ac: d' refuses 2 "no line break" "${record[@]}"
	OTEL_RESOURCE_ATTRIBUTES=a=b,c refuses 2 "item 2 of OTEL_RESOURCE_ATTRIBUTES" "${record[@]}"
	OTEL_EXPORTER_OTLP_TIMEOUT=5s refuses 2 "milliseconds" "${record[@]}"
	OTEL_EXPORTER_OTLP_COMPRESSION=zstd refuses 2 "gzip or none" "${record[@]}"
	OTEL_EXPORTER_OTLP_CERTIFICATE=absent refuses 1 "cannot read 'absent'" "${record[@]}"
	[ ! -e ran ]
	[ ! -e prof.data ]
}

@test "libcurl is loaded only for --otlp" {
	need_sampling
	serve 200
	lacks "$(LD_DEBUG=files must prof record true 2>&1)" libcurl
	contains "$(LD_DEBUG=files prof record --otlp "$URL" true 2>&1)" libcurl
}
