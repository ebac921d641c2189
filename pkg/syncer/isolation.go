package syncer

import "context"

func setupIsolation(context.Context, *controllers) feature { return feature{} }
