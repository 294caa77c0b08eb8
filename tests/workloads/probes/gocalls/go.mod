module gocalls

go 1.18
