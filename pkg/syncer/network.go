package syncer

import "context"

func setupNetwork(context.Context, *controllers) feature { return feature{} }
