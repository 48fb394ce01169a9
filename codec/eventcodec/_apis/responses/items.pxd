from eventcodec._apis.members cimport take, take_optional, leftovers, without, without_blanks
