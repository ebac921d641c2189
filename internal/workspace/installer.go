package workspace

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Installer makes the workspace serve one of our kinds, whose CRD has been deleted or is installed only when it is needed.
type Installer interface {
	InstallLate(context.Context, *apiextensionsv1.CustomResourceDefinition) error
}
