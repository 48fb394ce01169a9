from eventcodec._jsontext cimport copy_plain, weigh
