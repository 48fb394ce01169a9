from eventcodec.jsontext cimport copy_plain, weigh
