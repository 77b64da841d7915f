package sema

// Platforms returns no rows here. In the output, it is written from the plan.
func Platforms() []Platform { return nil }

func externalRefusals() []externalRefusal { return []externalRefusal{} }
