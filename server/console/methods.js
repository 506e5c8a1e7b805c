// The training methods and descriptors, with the options that each takes.
// See docs/reference/methods.md.

// `keeps` says what `dims` counts: "features", "columns", or "both" rows and columns.
export const METHODS = {
  pca: { title: "PCA (eigenfaces)", keeps: "features", options: [],
    text: "Keeps the directions in which faces vary most." },
  lda: { title: "LDA (Fisherfaces)", keeps: "features", options: ["ridge", "pca_dims"],
    text: "Keeps the directions that tell people apart. Needs several faces of each." },
  "2dpca": { title: "2DPCA", keeps: "columns", options: [],
    text: "PCA on the columns of each face, which it treats as a matrix." },
  "2dlda": { title: "2DLDA", keeps: "columns", options: ["ridge"],
    text: "LDA on the columns of each face, which it treats as a matrix." },
  glram: { title: "GLRAM", keeps: "both", options: ["iterations"],
    text: "Compresses rows and columns in turn, until it converges." },
  "glram-noniterative": { title: "GLRAM, non-iterative", keeps: "both", options: [],
    text: "Compresses rows and columns in one step." },
  "2dlda-iterative": { title: "2DLDA, iterative", keeps: "both", options: ["ridge", "iterations"],
    text: "Tells people apart by rows and columns in turn." },
  "2dlda-selective": { title: "2DLDA, selective", keeps: "both", options: ["ridge"],
    text: "Tries rows first and columns first, and keeps the better." },
  "2dlda-parallel": { title: "2DLDA, parallel", keeps: "both", options: ["ridge"],
    text: "Tells people apart by rows and by columns, each learned on its own." },
  ica: { title: "ICA", keeps: "features", options: ["iterations"],
    text: "Finds patterns that vary independently of each other." },
  lica: { title: "LICA", keeps: "features", options: ["alpha", "unmixing", "pca"],
    text: "Describes each face as a mixture of a few extreme ones." },
};

export const DESCRIPTORS = {
  network: { title: "Network", inputs: ["photo"] },
  gradients: { title: "Gradients", inputs: ["photo", "crop"] },
  pixels: { title: "Pixels", inputs: ["photo", "crop"] },
  matrix: { title: "Your matrix", inputs: ["matrix"] },
};
