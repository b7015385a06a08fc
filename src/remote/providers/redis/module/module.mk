redis_header = hiredis/hiredis.h
redis_library = hiredis
