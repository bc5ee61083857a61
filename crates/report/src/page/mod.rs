impl crate::Report<'_> {
    pub fn write_page(&self, _: impl std::io::Write) -> std::io::Result<()> {
        Err(std::io::Error::other("the page is not written yet"))
    }
}
