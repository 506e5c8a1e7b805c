# Replicas on PostgreSQL.
SERVER_LIBRARIES += libpq
