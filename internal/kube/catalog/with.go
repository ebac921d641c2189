package catalog

import "slices"

// With returns a catalog that has these APIs too, after its own.
func (c *Catalog) With(apis ...API) *Catalog { return newCatalog(slices.Concat(c.apis, apis)) }
