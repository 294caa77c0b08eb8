module pprof

go 1.17
