package external

import "github.com/semaconf/semaconf/templates/internal/interrupt"

func init() { interrupter = interrupt.BySignal{} }
