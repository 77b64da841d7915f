package sema_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	sema "github.com/semaconf/semaconf/generated"
)

// The two halves would usually be in different programs.
func Example() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("jobs-", os.Getpid()))
	consumer, err := sema.OpenOrCreate(path, sema.Config{})
	if err != nil {
		log.Fatal(err)
	}
	producer, err := sema.OpenOrCreate(path, sema.Config{})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("post:", producer.At(0).Post())
	fmt.Println("wait:", consumer.At(0).Wait(context.Background()))
	fmt.Println("done:", producer.Close(), consumer.Close(), sema.Remove(path))
	// Output:
	// post: <nil>
	// wait: <nil>
	// done: <nil> <nil> <nil>
}
