from eventcodec._repairs.turn cimport Turn
