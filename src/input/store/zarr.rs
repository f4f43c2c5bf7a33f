//! A zarr folder, format 2 or 3, as a [`Store`].

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use zarrs::array::{Array, ArrayBytes, ArrayShardedExt, ArraySubset, CodecOptions, data_type};
use zarrs::filesystem::FilesystemStore;

use super::node::{Element, Kind, Outcome, Store, StoredArray};
use super::numbers::{Bytes, Number};
use crate::counts::Names;
use crate::input::naming::{file_name, visible_children};
use crate::{Error, Result};

pub struct Zarr {
    folder: PathBuf,
    store: Arc<FilesystemStore>,
}

pub fn open(folder: &Path) -> Result<Zarr> {
    super::zarr_codecs::register();
    let store = FilesystemStore::new(folder).map_err(|error| Error::file(folder, error))?;
    Ok(Zarr { folder: folder.to_owned(), store: Arc::new(store) })
}

impl Zarr {
    fn json(&self, node: &str, file: &str) -> Option<Value> {
        serde_json::from_slice(&std::fs::read(self.folder.join(node).join(file)).ok()?).ok()
    }
}

impl Store for Zarr {
    fn kind(&self, node: &str) -> Option<Kind> {
        let has = |file: &str| self.folder.join(node).join(file).is_file();
        match () {
            // A name from the store's own attributes must not lead out of it.
            () if node.starts_with('/') || node.split('/').any(|part| part == "..") => None,
            () if has(".zgroup") => Some(Kind::Group),
            () if has(".zarray") => Some(Kind::Array),
            () if !has("zarr.json") => None,
            () if self.json(node, "zarr.json").is_some_and(|metadata| metadata["node_type"] == "group") => {
                Some(Kind::Group)
            }
            () => Some(Kind::Array),
        }
    }

    fn children(&self, group: &str) -> Outcome<Vec<String>> {
        let paths = visible_children(&self.folder.join(group)).map_err(|error| error.to_string())?;
        Ok(paths.iter().filter(|path| path.is_dir()).map(|path| file_name(path)).collect())
    }

    fn attribute(&self, node: &str, name: &str) -> Option<Value> {
        let attributes =
            self.json(node, ".zattrs").or_else(|| self.json(node, "zarr.json")?.get("attributes").cloned());
        attributes?.get(name).cloned()
    }

    fn array(&self, node: &str) -> Outcome<Box<dyn StoredArray>> {
        let array = Array::open(self.store.clone(), &format!("/{node}")).map_err(|error| error.to_string())?;
        let outer = array.chunk_shape(&vec![0; array.dimensionality()]).ok();
        let chunk = array.effective_subchunk_shape().or(outer).map(|shape| shape.iter().map(|len| len.get()).collect());
        Ok(Box::new(ZarrArray { array, chunk, folder: self.folder.clone() }))
    }
}

struct ZarrArray {
    array: Array<FilesystemStore>,
    chunk: Option<Vec<u64>>,
    folder: PathBuf,
}

impl StoredArray for ZarrArray {
    fn shape(&self) -> &[u64] {
        self.array.shape()
    }

    fn chunk(&self) -> Option<&[u64]> {
        self.chunk.as_deref()
    }

    fn element(&self) -> Element {
        let known = [
            (data_type::uint8(), Element::Number(Number::U8)),
            (data_type::uint16(), Element::Number(Number::U16)),
            (data_type::uint32(), Element::Number(Number::U32)),
            (data_type::uint64(), Element::Number(Number::U64)),
            (data_type::int8(), Element::Number(Number::I8)),
            (data_type::int16(), Element::Number(Number::I16)),
            (data_type::int32(), Element::Number(Number::I32)),
            (data_type::int64(), Element::Number(Number::I64)),
            (data_type::float16(), Element::Number(Number::F16)),
            (data_type::float32(), Element::Number(Number::F32)),
            (data_type::float64(), Element::Number(Number::F64)),
            (data_type::bool(), Element::Flag),
            (data_type::string(), Element::Text),
        ];
        known
            .into_iter()
            .find(|(data_type, _)| data_type == self.array.data_type())
            .map_or(Element::Other, |known| known.1)
    }

    fn read(&self, ranges: &[Range<u64>], bytes: &mut Bytes) -> Outcome<()> {
        // The scan has a thread on each core already.
        let options = CodecOptions::default().with_concurrent_target(1);
        let read = self.array.retrieve_array_subset_opt::<ArrayBytes>(&ArraySubset::new_with_ranges(ranges), &options);
        let read = read.map_err(|error| error.to_string())?.into_fixed().map_err(|error| error.to_string())?;
        bytes.resize(read.len() as u64).map(|out| out.copy_from_slice(&read))
    }

    fn texts(&self) -> Outcome<Names> {
        self.array
            .retrieve_array_subset::<Vec<String>>(&self.array.subset_all())
            .map(Names::from_iter)
            .map_err(|error| error.to_string())
    }

    /// zarr leaves out a chunk that is all zeros, which only one of a few items can be by chance.
    fn check_complete(&self) -> Outcome<()> {
        let is_lost = |&chunk: &u64| {
            let is_long = self.array.chunk_subset_bounded(&[chunk]).is_ok_and(|subset| subset.num_elements() >= 16);
            is_long && !self.folder.join(self.array.chunk_key(&[chunk]).as_str()).is_file()
        };
        let lost = (0..self.array.chunk_grid_shape().first().map_or(0, |&chunks| chunks.min(1 << 24))).find(is_lost);
        lost.map_or(Ok(()), |chunk| Err(format!("the file {} is missing", self.array.chunk_key(&[chunk]).as_str())))
    }
}
