# Image quality of every classical enhancer on RUIE's 299 labelled images, which are downloaded. No model is trained.
name: ruie-classical
datasets: [ruie]
enhancers:
  [clahe, wb, wb-stretch, ulap, udcp, dcp, rghs, fusion, gdcp, ibla, acdc, bayesret, tebcf, pcde, icsp, wwpf, cbla, mlle]
