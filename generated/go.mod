module github.com/semaconf/semaconf/generated

go 1.21
