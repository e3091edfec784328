module example

go 1.24

require lanegen/p255 v0.0.0

replace lanegen/p255 => ./p255
