{{ include "syncer.priorityQuota" (list . (include "syncer.metadata" .)) }}
