package detect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/semaconf/semaconf/detect"
)

// Which back ends work depends on the machine, but every system that can
// start a process has one.
func ExampleProbe() {
	results, err := detect.Probe(context.Background(), "host", detect.Options{})
	if err != nil {
		log.Fatal(err)
	}
	usable := false
	for _, r := range results {
		if r.Verdict == detect.Works {
			usable = true
		} else {
			log.Printf("%s via %s is %s (%s); remedy: %s", r.Kind, r.Via, r.Verdict, r.Cause(), r.Remedy)
		}
	}
	fmt.Println("some back end works:", usable)
	// Output: some back end works: true
}
