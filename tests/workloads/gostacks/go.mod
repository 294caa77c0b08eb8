module gostacks

go 1.17
