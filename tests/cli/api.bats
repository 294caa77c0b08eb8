#!/usr/bin/env bats
# record --api, on PoCL and on a stub of libcuda.
load helpers

calls() { prof_json tally | jq -c ".events[0].rows | map({key: .keys[], value: .}) | from_entries | $1"; }
problems() { prof_json tally | jq -c '[.problems[] | [.count, .labels.call, .labels.problem, .stack[1].function]]'; }

@test "OpenCL calls are counted and timed, and a failure and a leak are listed" {
	need_root
	need_x86_64
	[ -e /etc/OpenCL/vendors/pocl.icd ] || skip "needs pocl-opencl-icd"
	gcc -g -o opencl "$WORKLOADS/api/opencl.c" -lOpenCL
	POCL_CACHE_DIR=$PWD/pocl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd prof record --api opencl ./opencl >built
	same "$(calls '[.["func:clFinish", "func:clEnqueueNDRangeKernel", "func:clCreateBuffer", "func:clBuildProgram"].calls]')" '[20,20,3,1]'
	between "$(samples '.[0].period' --only-event opencl --where label:span=func:clBuildProgram) / $(<built)" 0.95 1
	same "$(problems)" '[[1,"clCreateBuffer","failed with CL_INVALID_BUFFER_SIZE","main"],[1,"clCreateBuffer","buffer never released","leak"]]'
	same "$(samples 'map(.labels | [.kernel, .bytes, .result]) | unique' --only-event opencl --where 'label:span~Enqueue')" \
		'[[null,4096,"CL_SUCCESS"],["twice",null,"CL_SUCCESS"]]'
	at_least "$(samples 'share(any(.stack[]; .function == "main"))' --only-event cpu-clock --where label:span=func:clBuildProgram)" 80
}

@test "CUDA's handles come through pointers, and a tail call through a pointer is timed whole" {
	need_root
	need_x86_64
	gcc -O2 -shared -fPIC -DSTUB -o libcuda.so.1 "$WORKLOADS/api/cuda.c"
	gcc -g -o cuda "$WORKLOADS/api/cuda.c" "$PWD/libcuda.so.1"
	prof record --api cuda ./cuda
	same "$(problems | jq -c 'map(.[1:3] | join(": "))')" \
		'["cuMemAlloc_v2: failed with CUDA_ERROR_OUT_OF_MEMORY","cuMemcpyHtoD_v2: memory used after release","cuMemAlloc_v2: memory never released"]'
	same "$(samples 'map([.labels.kernel, .args.grid_x, .period > 5e6]) | [length, unique]' --only-event cuda --where label:kernel)" '[4,[["saxpy",32,true]]]'
	contains "$(prof tally)" 'memory never released'
	CRASH=1 run -1 prof record --api cuda ./cuda
	contains "$(problems)" 'memory used after release'
	prof record --span 'func:cuLaunchKernel/return-probe/' ./cuda
	same "$(samples 'map(.period > 5e6)' --only-event func:cuLaunchKernel)" '[true,true,true,true]'
	refuses 2 'opencl or cuda' record --api vulkan true
}

@test "a copy of the library that is not the traced one is named, and can be chosen" {
	need_root
	need_x86_64
	mkdir other
	gcc -O2 -shared -fPIC -DSTUB -o libcuda.so.1 "$WORKLOADS/api/cuda.c"
	cp libcuda.so.1 other
	gcc -g -o cuda "$WORKLOADS/api/cuda.c" "$PWD/libcuda.so.1"
	contains "$(must prof record --api cuda@other/libcuda.so.1 sh -c ./cuda 2>&1)" "has loaded '$PWD/libcuda.so.1'"
	lacks "$(must prof record --api cuda@./libcuda.so.1 sh -c ./cuda 2>&1)" 'has loaded'
	same "$(calls '.["func:cuLaunchKernel"].calls')" 4
	refuses 1 'write its path after an @' record --api cuda@libnone true
}
