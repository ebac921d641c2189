package syncer

import "context"

func setupRestore(context.Context, *controllers) feature { return feature{} }
