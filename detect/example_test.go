package detect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/semaconf/semaconf/detect"
)

func ExampleProbe() {
	results, err := detect.Probe(context.Background(), "host", detect.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.Kind, r.Via, r.Verdict, r.Cause(), r.Remedy)
	}
}
