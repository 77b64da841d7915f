package sema

import (
	"slices"
	"sync"
)

func rigHas(quirk string) bool { return slices.Contains(rigQuirks, quirk) }

// rigDescriptors holds the sem_t that each semaphore's descriptor stands for.
var rigDescriptors sync.Map
