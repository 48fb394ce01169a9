from eventcodec._jsontext cimport copy_json
