etcd_header = curl/curl.h
etcd_library = curl
